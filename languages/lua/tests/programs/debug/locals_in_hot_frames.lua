-- Locals can be read and set in frames that are compiled, inlined or suspended.
local function locals(level)
  local list = {}
  for index = 1, math.huge do
    local name, value = debug.getlocal(level + 1, index)
    if not name then return table.concat(list, " ") end
    if name:find("^%a") then list[#list + 1] = name .. "=" .. (type(value) == "table" and value.x or value) end
  end
end

local seen
local function peek(i)
  if i % 30000 == 0 then
    seen = locals(2)
    local _, point = debug.getlocal(2, 3)
    point.x = point.x + 5
    debug.setlocal(2, 2, 1000)
  end
end
local function step(i)
  local twice, point = i * 2, { x = i }
  peek(i)
  return twice + point.x - 3 * i
end
local total = 0
for i = 1, 90000 do total = total + step(i) end
print(seen, total)
--> i=90000 twice=180000 point=90000	-356985

local function pause(n) coroutine.yield(n) end
local co = coroutine.create(function(limit, ...)
  local sum = 0
  local function add(n) sum = sum + n end
  for i = 1, limit do
    add(i)
    if i % 25000 == 0 then pause(i) end
  end
  return sum, ...
end)
coroutine.resume(co, 75000, "extra")
coroutine.resume(co)
print(debug.getlocal(co, 2, 2))
--> sum	1250025000
print(debug.setlocal(co, 2, 2, 0), debug.setlocal(co, 2, -1, "changed"), debug.getlocal(co, 1, 1))
--> sum	(vararg)	n	50000
collectgarbage()
coroutine.resume(co)
print(coroutine.resume(co))
--> true	1562512500	changed

-- A coroutine reaches the thread that waits for it.
local main, mark = coroutine.running(), "old"
coroutine.wrap(function()
  for index = 1, math.huge do
    if debug.getlocal(main, 1, index) == "mark" then return debug.setlocal(main, 1, index, "new") end
  end
end)()
print(mark)
--> new
