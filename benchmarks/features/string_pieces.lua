-- Slices, compares and rebuilds strings.
local text, total = ("The quick brown fox. "):rep(50), 0
for _ = 1, 1200 do
  local parts = {}
  for i = 1, #text - 3 do
    local piece = text:sub(i, i + 3)
    if piece == "fox." then parts[#parts + 1] = piece:upper():reverse() .. piece:rep(2) end
    total = total + piece:byte(2)
  end
  total = total + #table.concat(parts)
end
print(total)
