-- A loop passes its state and control value to any callable, and ends only on nil.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function run(...)
  for a, b, c in ... do
    log(tostring(a) .. "," .. tostring(b) .. "," .. tostring(c))
    a = "ignored"
  end
end
local function upto(limit, i) if i < limit then return i + 1, i * i end end
print(trace(run, upto, 3, 0)) --> 1,0,nil 2,1,nil 3,4,nil
print(trace(run, function(_, last) if last == nil then return false, 1, 2, 3 end end))
--> false,1,2
print(trace(run, setmetatable({}, { __call = function(_, ...) return upto(...) end }), 2, 1))
--> 2,1,nil
print(trace(run, next, { only = 1 })) --> only,1,nil
print(trace(function() run(("k=v"):gmatch("(.)=(.)")) end)) --> k,v,nil
print(pcall(run, 42))
--> false	iterator_protocol.lua:12: attempt to call a number value (for iterator 'for iterator')
