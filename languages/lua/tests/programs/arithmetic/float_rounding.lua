-- Each float operation rounds once, with no reassociation, fusing or reciprocals.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function associate(a, b, c) return (a + b) + c == a + (b + c), a + b - a end
print(hot(associate, 1.0, 2.0, 3.0)) --> true	2.0
print(hot(associate, 1e16, 1.0, 1.0)) --> false	0.0
local function multiply_add(a, b, c) return a * b + c end
print(hot(multiply_add, 1 + 2 ^ -30, 1 - 2 ^ -30, -1.0)) --> 0.0
local function tenth(x) return x / 10 == x * 0.1 end
print(hot(tenth, 10.0), hot(tenth, 3.0)) --> true	false
local function root(x) return x ^ 0.5, x ^ 2 end
print(hot(root, 9.0)) --> 3.0	81.0
print(hot(root, -math.huge)) --> inf	inf
print(hot(root, -0.0)) --> 0.0	0.0
local sum = 0.0
for _ = 1, 1000 do sum = sum + 0.1 end
print(string.format("%.17g", sum), 5e-324 / 2, 1e308 * 10) --> 99.999999999998593	0.0	inf
