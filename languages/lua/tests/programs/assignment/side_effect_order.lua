-- Operands run left to right, surplus ones included, and then stores run right to left.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function see(value) log(value); return value end
local sink = setmetatable({}, { __newindex = function(_, k, v) log(k .. "=" .. tostring(v)) end })
print(trace(function() sink[see "a"], sink[see "b"] = see(1), see(2), see(3) end))
--> a b 1 2 3 b=2 a=1
print(trace(function() sink.a, sink.b, sink.c = see(1) end)) --> 1 c=nil b=nil a=1
print(trace(function() log(see(1) + see(2) * see(3) .. see(4)) end)) --> 1 2 3 4 74
print(trace(function() log(see(1) > see(2)) end)) --> 1 2 false
print(trace(function()
  local x = 1
  local function bump() x = x + 1; return x end
  local before, during, after = x, bump(), x
  log(before .. during .. after)
end)) --> 122
