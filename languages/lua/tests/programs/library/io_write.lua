-- io.write emits strings and numbers with nothing between them, in order with print.
local function emit(...) return io.write(...) end
for i = 1, 400 do emit(i % 100 == 0 and i or "", i == 250 and "|" or "") end
print("!") --> 100200|300400!
emit(1, " ", 2.5, " ", math.mininteger, " ", 1e100, "\n") --> 1 2.5 -9223372036854775808 1e+100
emit("a"):write("b", "c"):write("\n") --> abc
print(emit() == io.stdout, select(2, pcall(emit, {})):match("bad argument.*"))
--> true	bad argument #1 to 'write' (string expected, got table)
