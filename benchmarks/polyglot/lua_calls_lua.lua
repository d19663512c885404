-- The loop of `lua_calls_lox.lua`, in one language.
local function step(total, x) return total * 0.5 + x end
local total = 0.0
for i = 1, 200000000 do total = step(total, i + 0.0) end
print(total + 0.5)
