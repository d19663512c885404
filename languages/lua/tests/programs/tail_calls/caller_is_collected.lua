-- A chunk that only its frame holds can be freed as soon as it makes a tail call.
local chunks = setmetatable({}, { __mode = "k" })
function count() collectgarbage() return next(chunks) == nil end

local function chunk(callee)
  local loaded = load("return " .. callee .. "()")
  chunks[loaded] = true
  return loaded
end

local freed = 0
for _ = 1, 50 do
  if chunk("count")() then freed = freed + 1 end
end
print(freed) --> 50
