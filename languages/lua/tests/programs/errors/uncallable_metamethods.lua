-- A metamethod that cannot be called is blamed by the name of its event.
local function try(event, handler, use)
  local a, b = setmetatable({}, { [event] = handler }), {}
  print((select(2, pcall(use, a, b)):gsub("^.-:%d+: ", "")))
end
try("__add", 1, function(a) return 1 + a end) --> attempt to call a number value (metamethod 'add')
try("__unm", true, function(a) return -a end) --> attempt to call a boolean value (metamethod 'unm')
try("__len", "s", function(a) return #a end) --> attempt to call a string value (metamethod 'len')
try("__lt", {}, function(a) return a > a end) --> attempt to call a table value (metamethod 'lt')
try("__eq", 1, function(a, b) return a == b end) --> attempt to call a number value (metamethod 'eq')
try("__concat", setmetatable({}, { __call = 1 }), function(a) return a .. "" end)
--> attempt to call a number value (metamethod 'concat')
local callable = setmetatable({}, { __call = function() return "called" end })
print(setmetatable({}, { __mul = callable }) * 2) --> called
