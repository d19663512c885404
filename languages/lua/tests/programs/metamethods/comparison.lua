-- __eq, __lt and __le give booleans, and __eq is tried only on two distinct tables.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local meta = {}
local function label(x) return type(x) == "table" and x.name or x end
local a, b = setmetatable({ name = "a" }, meta), setmetatable({ name = "b" }, meta)
local function equal(x, y) log(x == y); log(x ~= y) end
local function order(x, y) log(x < y); log(x <= y); log(x > y); log(x >= y) end
print(trace(equal, a, b)) --> false true
function meta.__eq(x, y) log(label(x) .. "==" .. label(y)); return 0 end
function meta.__lt(x, y) log(label(x) .. "<" .. label(y)); return "yes" end
function meta.__le(x, y) log(label(x) .. "<=" .. label(y)) end
print(trace(equal, a, b)) --> a==b true a==b false
print(trace(equal, { name = "plain" }, b)) --> plain==b true plain==b false
print(trace(equal, a, a), trace(equal, a, 1), rawequal(a, b)) --> true false	false true	false
print(trace(order, 1, 2)) --> true true false false
print(trace(order, a, b)) --> a<b true a<=b false b<a true b<=a false
print(trace(function(x) log(x > 1); log(2.0 >= x) end, a)) --> 1<a true a<=2.0 false
