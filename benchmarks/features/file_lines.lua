-- Writes a file, and reads it back by lines.
local path, total = os.tmpname(), 0
local file = assert(io.open(path, "w"))
for i = 1, 1000000 do file:write("record ", i, "\n") end
file:close()
for line in io.lines(path) do total = total + #line end
os.remove(path)
print(total)
