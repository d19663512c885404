-- Makes many short coroutines.
local total = 0
for i = 1, 400000 do
  local task = coroutine.create(function(x) return x + coroutine.yield(x) end)
  total = total + select(2, coroutine.resume(task, i)) + select(2, coroutine.resume(task, 1))
end
print(total)
