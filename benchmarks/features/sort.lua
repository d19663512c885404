-- Sorts numbers, strings and records.
local seed, numbers, words, records = 1, {}, {}, {}
for i = 1, 100000 do
  seed = seed * 16807 % 2147483647
  numbers[i], words[i], records[i] = seed, tostring(seed), {rank = seed}
end
table.sort(numbers)
table.sort(words)
table.sort(records, function(a, b) return a.rank > b.rank end)
print(numbers[500], words[500], records[500].rank)
