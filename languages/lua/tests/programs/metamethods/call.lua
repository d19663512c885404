-- __call receives the callee before the arguments, through any chain of callables.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function call(f) return "got", f(1, nil) end
local inner = setmetatable({}, { __call = function(...) return select("#", ...), select(-2, ...) end })
local outer = setmetatable({}, { __call = inner })
print(hot(call, function(...) return ... end)) --> got	1	nil
print(hot(call, inner)) --> got	3	1	nil
print(hot(call, outer)) --> got	4	1	nil
print(hot(function(o) return o:method("a", "b") end, { method = outer })) --> 5	a	b
getmetatable(inner).__call = rawequal
print(hot(call, outer)) --> got	false
getmetatable(inner).__call = nil
print((pcall(call, outer))) --> false
