-- Converts between numbers and text.
local total = 0
for i = 1, 600000 do total = total + tonumber(tostring(i)) + tonumber(tostring(i + 0.25)) end
print(string.format("%.2f", total))
