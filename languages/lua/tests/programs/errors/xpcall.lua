-- A message handler runs before unwinding, for the nearest protected call, and replaces the error.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function handler(e) log("handle:" .. e); return e:upper(), "dropped" end
local function report(...) for i = 1, select("#", ...) do log((select(i, ...))) end end
local function fail(message)
  local _ <close> = setmetatable({}, { __close = function(_, e) log("close:" .. e) end })
  error(message, 0)
end
print(trace(function() report(xpcall(math.max, handler, 1, 3, 2)) end)) --> true 3
print(trace(function() report(xpcall(fail, handler, "a")) end)) --> handle:a close:A false A
print(trace(function() report(xpcall(pcall, handler, fail, "b")) end)) --> close:b true false b
print(trace(function() report(xpcall(function() pcall(fail, "c"); fail("d") end, handler)) end))
--> close:c handle:d close:D false D
print(trace(function() report(xpcall(error, function(e) return select(2, pcall(fail, e)) end, "e")) end))
--> close:e false e
