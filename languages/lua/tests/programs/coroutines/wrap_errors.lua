-- wrap raises its coroutine's error in the caller, adding the caller's position to a string.
local function generator(failure)
  return coroutine.wrap(function()
    for i = 1, 300 do coroutine.yield(i) end
    error(failure)
  end)
end
local sum = 0
local function drain(source) for v in source do sum = sum + v end end
local source = generator("text")
print(pcall(drain, source)) --> false	wrap_errors.lua:9: wrap_errors.lua:5: text
print(pcall(source)) --> false	cannot resume dead coroutine
local object = {}
print(select(2, pcall(drain, generator(object))) == object, sum) --> true	90300
print(coroutine.resume(coroutine.create(drain), generator(false))) --> false	false
print(pcall(coroutine.wrap, 1))
--> false	bad argument #1 to 'coroutine.wrap' (function expected, got number)
