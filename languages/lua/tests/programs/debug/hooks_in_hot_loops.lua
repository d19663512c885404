-- Hooks take effect in loops that are already compiled, and only in their own thread.
local counts = {}
local function hook(event, line) counts[line or event] = (counts[line or event] or 0) + 1 end
local function half(n) return n // 2 end
local total = 0
for i = 1, 60000 do
  if i == 40001 then debug.sethook(hook, "lcr") end
  if i == 43001 then debug.sethook() end
  total = total + half(i) + math.abs(-1) + #string.rep("x", 1)
end
print(total, counts[9], counts[4], counts.call, counts["return"])
--> 900120000	3000	3000	9001	9001

local function limited(body)
  local co = coroutine.create(body)
  debug.sethook(co, function() error("too long", 0) end, "", 500000)
  return coroutine.resume(co)
end
print(limited(function() while true do end end))
--> false	too long
print(limited(function() local function spin() return spin() end spin() end))
--> false	too long
print(limited(function() for i = 1, 1000 do end return "done" end))
--> true	done

local ticks = 0
local co = coroutine.wrap(function()
  debug.sethook(function() ticks = ticks + 1 end, "", 1000)
  while true do
    for i = 1, 600 do end
    coroutine.yield()
  end
end)
for round = 1, 100 do
  co()
  for i = 1, 2000 do end
end
print(ticks >= 60 and ticks <= 62, debug.gethook())
--> true	nil
