-- Takes values from a generator that does almost nothing.
local numbers = coroutine.wrap(function() for i = 1, 5000000 do coroutine.yield(i) end end)
local total = 0
for i in numbers do total = total + i end
print(total)
