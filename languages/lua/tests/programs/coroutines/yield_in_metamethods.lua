-- Every operator finishes properly when its metamethod yields.
local meta = {}
for event in ("add unm band concat len eq lt le index newindex call"):gmatch("%a+") do
  meta["__" .. event] = function() return coroutine.yield(event) end
end
local a, b = setmetatable({}, meta), setmetatable({}, meta)
local function operators()
  a.x = 1
  local branch = "else"
  if not (a <= b) then branch = "then" end
  return (a + 1) * 2, -a, 1 & a, "<" .. "(" .. a .. ")" .. ">", #a, a ~= b, a > 1, branch, a.x, a()
end
local function run(truth)
  local co, events = coroutine.create(operators), {}
  local results = { assert(coroutine.resume(co)) }
  while coroutine.status(co) ~= "dead" do
    local event = results[2]
    events[#events + 1] = event
    local compares = event == "eq" or event == "lt" or event == "le"
    results = { assert(coroutine.resume(co, (truth or not compares) and #events or nil)) }
  end
  return table.concat(events, " "), table.unpack(results, 2)
end
for _ = 1, 100 do run(true) end
print((run(true))) --> newindex le add unm band concat len eq lt index call
print(select(2, run(true))) --> 6	4	5	<(6	7	false	true	else	10	11
print(select(2, run(false))) --> 6	4	5	<(6	7	true	false	then	10	11
