-- Coroutines suspended under thousands of frames resume each frame with its own locals.
local function descend(n, weight)
  if n == 0 then return coroutine.yield("bottom") end
  local mine = { n * weight }
  local below = descend(n - 1, weight)
  if n == 1500 then below = below + coroutine.yield("halfway") end
  return below + mine[1]
end
local a, b = coroutine.wrap(descend), coroutine.wrap(descend)
print(a(3000, 1), b(2000, 0.5)) --> bottom	bottom
collectgarbage()
print(b(1), a(0.25)) --> halfway	halfway
print(a(10), b(20)) --> 4501510.25	1000521.0
