-- New objects survive when only an old field, element, key, upvalue, metatable or stack holds them.
local old = { field = false, array = { false }, keys = {}, inherits = {} }
local function cell()
  local value
  return function(v) value = v end, function() return value end
end
local set, get = cell()
local keep = coroutine.wrap(function(held)
  while true do
    coroutine.yield()
    held = coroutine.yield(held[1])
  end
end)
collectgarbage()
collectgarbage()
local function store(i)
  old.field, old.array[i], old.keys[{ i }] = { i }, { "s" .. i }, i
  setmetatable(old.inherits, { __index = { value = i } })
  set { i }
  keep { i }
end
local sum = 0
for i = 1, 300 do
  store(i)
  if i % 10 == 0 then collectgarbage("step") end
  for j = 1, 5 do old.garbage = { -j, "g" .. j } end
  sum = sum + old.field[1] + old.inherits.value + get()[1] + keep()
end
collectgarbage()
for key, i in pairs(old.keys) do assert(key[1] == i and old.array[i][1] == "s" .. i) end
print(sum, #old.array) --> 180600	300
