-- The control expressions run once, and assigning to the variable does not steer the loop.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function see(value) log("<" .. value .. ">"); return value end
local function run(limit, step)
  for i = see(1), see(limit), see(step) do
    log(i)
    i, limit, step = "changed", 100, -1
    log(i)
  end
end
print(trace(run, 3, 2)) --> <1> <3> <2> 1 changed 3 changed
print(trace(run, 2, 1.0)) --> <1> <2> <1.0> 1.0 changed 2.0 changed
print(trace(function(i)
  for i = i, i + 1 do log(i) end
  log(i)
end, 7)) --> 7 8 7
