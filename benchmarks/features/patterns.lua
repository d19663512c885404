-- Searches, splits and rewrites text with patterns.
local text = ("key_1 = value one; other=2.5;  last = 'three'\n"):rep(200)
local total = 0
for _ = 1, 150 do
  for key, value in text:gmatch("([%w_]+)%s*=%s*([^;\n]+)") do total = total + #key + #value end
  total = total + #text:gsub("%s+", " ") + #text:gsub("%a+", string.upper)
  for line in text:gmatch("[^\n]+") do total = total + #line:match("^%s*(.-)%s*$") + line:find("last", 1, true) end
end
print(total)
