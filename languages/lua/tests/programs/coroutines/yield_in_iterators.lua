-- A for loop's iterator may yield, and generators may be stacked on one another.
local function asking(_, i)
  local value = coroutine.yield(i)
  if value then return i + 1, value end
end
local step = coroutine.wrap(function()
  local sum = 0
  for i, value in asking, nil, 0 do sum = sum + i * value end
  return "sum", sum
end)
for i = 0, 400 do assert(step(i < 300 and 1 or 0.5) == i) end
print(step(nil)) --> sum	62525.0
local function map(source, f)
  return coroutine.wrap(function() for v in source do coroutine.yield(f(v)) end end)
end
local source = coroutine.wrap(function() for i = 1, 100 do coroutine.yield(i) end end)
for layer = 1, 20 do source = map(source, function(v) return v + layer end) end
local total = 0
for v in source do total = total + v end
print(total) --> 26050
