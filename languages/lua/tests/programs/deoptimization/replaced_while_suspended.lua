-- A suspended coroutine sees what was replaced while it waited, as do several in the same code.
local offset, Class = 1, { scale = 1 }
local object = setmetatable({}, { __index = Class })
function transform(x) return x end
local function wait() return (coroutine.yield()) end
local function step() return transform(wait()) * object.scale + offset end
local totals, tasks = { 0, 0 }, {}
for id = 1, 2 do
  tasks[id] = coroutine.wrap(function()
    while true do
      local value = step()
      totals[id] = totals[id] + value
    end
  end)
  tasks[id]()
end
local function run()
  totals[1], totals[2] = 0, 0
  for _ = 1, 250 do tasks[1](1); tasks[2](2) end
  return totals[1], totals[2]
end
print(run()) --> 500	750
offset = 2
print(run()) --> 750	1000
Class.scale = 0.5
print(run()) --> 625.0	750.0
-- Each task fetched the old function before it yielded, so it calls that once more.
function transform(x) return x * 100 end
print(run()) --> 12950.5	25401.0
