-- resume and yield exchange any number of values, and the coroutine's locals persist.
local co = coroutine.create(function(...)
  local total, received = 0, table.pack(...)
  while received[1] ~= "stop" do
    total = total + received.n + (received[1] or 0)
    received = table.pack(coroutine.yield(total, table.unpack(received, 1, received.n)))
  end
  return "done", ...
end)
print(coroutine.resume(co, 1, nil)) --> true	3	1	nil
for i = 1, 400 do assert(select(3, coroutine.resume(co, i)) == i) end
print(coroutine.resume(co)) --> true	80603
print(coroutine.resume(co, 0.5, nil, "x", nil)) --> true	80607.5	0.5	nil	x	nil
print(coroutine.resume(co, "stop")) --> true	done	1	nil
print(coroutine.resume(co)) --> false	cannot resume dead coroutine
local direct = coroutine.wrap(coroutine.yield)
print(direct(1, 2)) --> 1	2
print(direct(3)) --> 3
