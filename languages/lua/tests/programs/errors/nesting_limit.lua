-- Protected calls and resumptions nest about 200 deep, and work as before after an overflow.
local function protect() assert(pcall(protect)) end
local function handle() assert(xpcall(handle, function(e) return e end)) end
local function resume() assert(coroutine.resume(coroutine.create(resume))) end
local function wrap() coroutine.wrap(wrap)() end
for _, runaway in ipairs({ protect, handle, resume, wrap }) do
  print((select(2, pcall(runaway)):match("C stack overflow$")))
end
--> C stack overflow
--> C stack overflow
--> C stack overflow
--> C stack overflow
-- Suspended coroutines take up no levels.
for _ = 1, 210 do coroutine.wrap(pcall)(coroutine.yield) end
local function nest(n) return n == 0 and "bottom" or select(2, pcall(nest, n - 1)) end
print(nest(150)) --> bottom
