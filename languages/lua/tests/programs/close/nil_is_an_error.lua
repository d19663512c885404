-- Closing a coroutine reports an error whose value is nil, but not one that was caught.
local function closed(on_close)
  local co = coroutine.create(function()
    local _ <close> = setmetatable({}, { __close = on_close })
    coroutine.yield()
  end)
  coroutine.resume(co)
  return coroutine.close(co)
end

local failed = coroutine.create(function() error(nil) end)
print(coroutine.resume(failed)) --> false	nil
print(coroutine.close(failed)) --> false	nil
print(closed(function() error(nil) end)) --> false	nil
print(closed(function() pcall(error, "caught") end)) --> true
print(closed(function() load(error) end)) --> true
