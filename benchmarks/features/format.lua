-- Formats numbers and strings.
local total = 0
for i = 1, 600000 do total = total + #string.format("%5d %s %.2f %x", i, "item", i / 7, i) end
print(total)
