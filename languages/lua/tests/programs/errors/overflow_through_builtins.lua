-- Endless recursion through a builtin's callback raises an error that can be caught.
local function substitute() return (string.gsub("a", "a", substitute)) end
local shown = setmetatable({}, { __tostring = function(self) return (tostring(self)) end })
for _ = 1, 2 do
  local ok, message = pcall(substitute)
  print(ok, message:match("stack overflow"))
  ok, message = pcall(tostring, shown)
  print(ok, message:match("stack overflow"))
end
--> false	stack overflow
--> false	stack overflow
--> false	stack overflow
--> false	stack overflow
