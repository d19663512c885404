-- load returns a message for a program that does not compile, and raises nothing.
local function check(source) return (select(2, load(source, "=s"))) end
print(check "x = = 1") --> s:1: unexpected symbol near '='
print(check "if x then\n\nreturn") --> s:3: 'end' expected (to close 'if' at line 1) near <eof>
print(check "x = 'open") --> s:1: unfinished string near <eof>
print(check "x = 1e+") --> s:1: malformed number near '1e+'
print(check "x = '\\q'") --> s:1: invalid escape sequence near ''\q'
print(check "goto nowhere") --> s:1: no visible label 'nowhere' for <goto> at line 1
print(check "goto skip; local x; ::skip:: print(x)")
--> s:1: <goto skip> at line 1 jumps into the scope of local 'x'
print(check "::a:: ::a::") --> s:1: label 'a' already defined on line 1
print(check "local x <const> = 1; return function() x = 2 end")
--> s:1: attempt to assign to const variable 'x'
print(check "return function() return ... end")
--> s:1: cannot use '...' outside a vararg function near '...'
