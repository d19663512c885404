-- Makes closures that outlive the functions that made them.
local function counter(step)
  local count = 0
  return function() count = count + step return count end
end
local total = 0
for _ = 1, 2000 do
  local all = {}
  for i = 1, 1000 do all[i] = counter(i) end
  for i = 1, #all do total = total + all[i]() end
end
print(total)
