-- A captured value that never changes belongs to its closure, not to the function's code.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function scaler(factor) return function(x) return x * factor end end
local double = scaler(2)
print(hot(double, 5), hot(double, 6)) --> 10	12
local triple, half = scaler(3), scaler(0.5)
print(hot(triple, 5), hot(half, 5), hot(double, 5)) --> 15	2.5	10
local function compose(f, g) return function(x) return f(g(x)) end end
print(hot(compose(double, triple), 1), hot(compose(compose(half, triple), triple), 1)) --> 6	4.5
local function recursive(base)
  local function down(n) if n == 0 then return base end; return 1 + down(n - 1) end
  return down
end
print(hot(recursive(10), 3), hot(recursive(20), 3)) --> 13	23
