-- Compiles and runs tiny chunks.
local total = 0
for i = 1, 150000 do total = total + load("local x = ... return x * 2 + " .. i)(i) end
print(total)
