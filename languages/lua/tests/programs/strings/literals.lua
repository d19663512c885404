-- Escapes, long brackets and numerals denote the values that the manual gives.
local function bytes(s) return table.concat({ s:byte(1, -1) }, " ") end
print(bytes "\a\b\f\n\r\t\v\\\"\'") --> 7 8 12 10 13 9 11 92 34 39
print(bytes "\0\65\0659\x41\xfF") --> 0 65 65 57 65 255
print(bytes "\u{41}\u{e9}\u{20AC}\u{7FFFFFFF}") --> 65 195 169 226 130 172 253 191 191 191 191 191
print(bytes "a\z
      b\
c") --> 97 98 10 99
print(bytes [[
\n
]]) --> 92 110 10
print([==[a]]b]=]c]==], --[=[ ignored ]] ]=] 'd"e')
--> a]]b]=]c	d"e
print(0x10, 0xA.8p1, 0x.1, 3., .5, 1e2, 1E-2, 1e15, 123456789012345.0, 0.1)
--> 16	21.0	0.0625	3.0	0.5	100.0	0.01	1e+15	1.2345678901234e+14	0.1
