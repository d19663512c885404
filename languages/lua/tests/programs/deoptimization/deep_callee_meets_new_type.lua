-- When the innermost of several callees meets a new type, every frame resumes with no effect repeated.
local effects = { 0, 0, 0, 0 }
local function count(i) effects[i] = effects[i] + 1 end
local function leaf(t)
  count(1)
  local value = t.value * 2
  count(2)
  return value
end
local function third(t, ...) return leaf(t) + select("#", ...), ... end
local function second(t, k)
  local half = k / 2
  count(3)
  local a, b = third(t, k, nil)
  return a + b + half
end
local function first(t, k) local r = k + second(t, k + 1); count(4); return r end
local function phase(t)
  local sum = 0
  for k = 1, 200 do sum = sum + first(t, k) end
  return sum
end
print(phase { value = 1 }, phase { value = 0.25 }, phase { value = "3" }, phase { other = 0, value = 4 })
--> 51350.0	51050.0	52150.0	52550.0
print(phase { value = setmetatable({}, { __mul = function() return 100 end }) }) --> 70950.0
print(table.unpack(effects)) --> 1000	1000	1000	1000
