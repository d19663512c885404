-- Draws random numbers.
local hits = 0
for _ = 1, 4000000 do
  if math.random() < 2 and math.random(6) > 0 then hits = hits + 1 end
end
print(hits)
