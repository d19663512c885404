-- A store that is already hot invalidates readers when it first lands on something they rely on.
limit = 1
local Class, scratch = { size = 10 }, { limit = 0, size = 0 }
local object = setmetatable({}, { __index = Class })
local function run(store, target, key, value)
  local sum = 0
  for i = 1, 400 do
    store(i == 300 and target or scratch, key, value)
    sum = sum + limit + object.size
  end
  return sum
end
local function assign(t, k, v) t[k] = v end
print(run(assign, _G, "limit", 2)) --> 4501
print(run(rawset, Class, "size", 20)) --> 5810
print(run(function(t, _, v) t.size = v end, Class, nil, 30)) --> 9810
print(run(assign, getmetatable(object), "__index", { size = 40 })) --> 13810
print(run(function(t, _, v) setmetatable(t, v) end, object, nil, { __index = { size = 50 } }))
--> 17810
