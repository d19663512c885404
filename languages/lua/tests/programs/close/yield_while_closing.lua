-- __close may yield, both on a return and while an error unwinds to pcall.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function resource(name)
  return setmetatable({}, { __close = function() log(coroutine.yield(name)) end })
end
local function body(fails, ...)
  local a <close> = resource("a")
  local b <close> = resource("b")
  if fails then error("oops", 0) end
  return ...
end
local function run(fails)
  local step = coroutine.wrap(function() return table.concat({ select(2, pcall(body, fails, 7, 8)) }, ",") end)
  for i = 1, 3 do log(step(i)) end
end
print(trace(run, false)) --> b 2 a 3 7,8
print(trace(run, true)) --> b 2 a 3 oops
