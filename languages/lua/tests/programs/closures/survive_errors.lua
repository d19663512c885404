-- A captured local keeps its last value when an error unwinds its frame.
local readers = {}
local function work(i)
  local value = i
  readers[i] = function() return value end
  value = value * 2
  if i % 100 == 0 then error("stop") end
  value = value + 1
end
local function overwrite_stack(...) return select("#", ...) end
for i = 1, 400 do
  pcall(work, i)
  overwrite_stack(-1, -2, -3, -4, -5, -6)
end
print(readers[1](), readers[100](), readers[399](), readers[400]()) --> 3	200	799	800
