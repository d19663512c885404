-- __newindex runs only for absent keys, including those that were once present.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function write(t, v) t.key = v; t[1] = v; log(rawget(t, "key")); log(rawget(t, 1)) end
local meta = {}
local t = setmetatable({}, meta)
print(trace(write, t, 1)) --> 1 1
function meta.__newindex(_, k, v) log(k .. "=" .. tostring(v)) end
print(trace(write, t, false)) --> false false
print(trace(write, t, 2)) --> 2 2
write(t, nil)
print(trace(write, t, 3)) --> key=3 1=3 nil nil
local target = setmetatable({ key = 0 }, { __newindex = meta.__newindex })
meta.__newindex = target
print(trace(write, t, 4), target.key) --> 1=4 nil nil	4
meta.__newindex = rawset
print(trace(write, t, 5), target.key) --> 5 5	4
