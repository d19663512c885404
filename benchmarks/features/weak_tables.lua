-- Keeps a cache with weak keys.
local cache, total = setmetatable({}, {__mode = "k"}), 0
for i = 1, 1000000 do
  local key = {}
  cache[key] = i
  total = total + cache[key]
end
print(total)
