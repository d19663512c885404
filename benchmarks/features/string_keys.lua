-- Counts words in a table, and walks it with `pairs` and `next`.
local words, total = {}, 0
for i = 1, 5000 do words[i] = "word" .. i * i % 3001 end
for _ = 1, 600 do
  local counts = {}
  for _, word in ipairs(words) do counts[word] = (counts[word] or 0) + 1 end
  for _, count in pairs(counts) do total = total + count end
  local key = next(counts)
  while key do total, key = total + 1, next(counts, key) end
end
print(total)
