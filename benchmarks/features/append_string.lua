-- Grows strings with `..`.
local total = 0
for _ = 1, 20 do
  local text = ""
  for i = 1, 12000 do text = text .. "line " .. i .. "\n" end
  total = total + #text
end
print(total)
