-- Files are read in several formats, switch between reading and writing, and are closed.
local name = os.tmpname()
local file = assert(io.open(name, "w+"))
file:write(12, " 0x1p4 -.5e1 x\n", "line\n", 2.0, " rest")
print(file:seek("set"), file:read("n", "n", "n", "n")) --> 0	12	16.0	-5.0	nil
print(file:read("l", 4, 0)) --> x	line	
print(#file:read("L"), file:read("a", "a", 0)) --> 1	2 rest		nil
file:seek("set", 1)
file:read(1)
file:write("Z")
print(file:seek(), file:seek("set"), file:read(5), file:close()) --> 3	0	12Z0x	true
print(io.type(file), io.type(io.stdout), io.type(1), tostring(file), pcall(file.read, file)) --> closed file	file	nil	file (closed)	false	attempt to use a closed file
local step, _, _, opened = io.lines(name, 2, "l")
print(step()) --> 12	Z0x1p4 -.5e1 x
while step() do end
print(io.type(opened), pcall(step)) --> closed file	false	file is already closed
do
  local appended <close> = io.open(name, "a")
  appended:write("!")
end
io.input(name)
print(io.read("a"):sub(-5), io.input():write("x")) --> rest!	nil	Bad file descriptor	9
print(os.remove(name), select(3, io.open(name))) --> true	2
print(pcall(io.open, name, "rw")) --> false	bad argument #2 to 'io.open' (invalid mode)
local pipe = io.popen("echo piped; exit 3")
print(pipe:read(), pipe:close()) --> piped	nil	exit	3
