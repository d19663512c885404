-- A suspended coroutine's locals stay shared with closures, even once it has been collected.
local tasks, readers, writers = {}, {}, {}
for id = 1, 50 do
  tasks[id] = coroutine.wrap(function()
    local n = id
    readers[id], writers[id] = function() return n end, function(v) n = v end
    while true do
      n = n + 1
      coroutine.yield(n)
    end
  end)
end
local function total(functions)
  local sum = 0
  for id = 1, 50 do sum = sum + functions[id]() end
  return sum
end
for _ = 1, 10 do assert(total(tasks) == total(readers)) end
writers[7](0.5)
print(total(tasks), total(readers)) --> 1808.5	1808.5
tasks = nil
collectgarbage()
writers[8](1000)
print(total(readers), readers[7]()) --> 2789.5	1.5
