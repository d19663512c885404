-- Endless recursion raises an error that can be caught, and the stack works afterwards.
local function overflow() return (overflow()) end
local function depth(n) return n == 0 and 0 or 1 + depth(n - 1) end
local ok, message = xpcall(overflow, function(e) return depth(3) .. " " .. e end)
print(ok, message:match("^3 .*(stack overflow)")) --> false	stack overflow
print(depth(1000)) --> 1000
