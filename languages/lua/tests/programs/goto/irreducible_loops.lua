-- A cycle with several entries computes the same from each, as its variables change type.
local function cycle(entry, n, x)
  if entry == 1 then goto second elseif entry == 2 then goto third end
  ::first::
  x, n = x + 1, n - 1
  if n % 5 == 0 then goto third end
  ::second::
  x, n = x * 3 % 1009, n - 1
  if n <= 0 then return x end
  if n % 2 == 0 then goto first end
  ::third::
  x, n = x + 7, n - 1
  if n % 3 == 0 then goto second end
  goto first
end
local sum = 0
for i = 1, 300 do sum = sum + cycle(i % 3, 8, i) end
print(sum) --> 151634
print(cycle(0, 700, 1), cycle(1, 700, 2), cycle(2, 700, 3), cycle(2, 700, 0.5))
--> 611	811	576	145.5
