" Colours for a view. Indented lines are logged text, which the server's semantic tokens colour.

if exists("b:current_syntax")
  finish
endif
let b:current_syntax = "apx"

syntax sync minlines=1
syntax cluster apxInline contains=apxEscape,apxCode,apxLink

syntax match apxTitle /^# .*/ contains=apxHashes,@apxInline
syntax match apxHeading /^##\+ .*/ contains=apxHashes,apxYou,apxDetails,@apxInline
syntax match apxHashes /^#\+ / contained conceal
syntax match apxDetails / · .*/ contained contains=apxEscape,apxId,apxLink,apxWarning
syntax match apxYou /\%(^## \)\@3<=You\ze [·→] / contained
syntax match apxWarning /⚠ [^·]*\ze· `\w\+`$/ contained
syntax region apxId matchgroup=apxMark start=/\z(`\+\)/ end=/\z1/ contained oneline concealends
syntax region apxRemark matchgroup=apxMark start=/^_/ end=/_$/ oneline concealends keepend contains=@apxInline
syntax match apxLine /^[^ #_].*/ contains=apxAside,apxStrong,apxOk,apxFailed,apxDenied,@apxInline
syntax region apxStrong matchgroup=apxMark start=/\*\*/ end=/\*\*/ contained oneline concealends contains=@apxInline
syntax match apxAside /^>/ contained conceal cchar=│
syntax match apxOk /\%(^[->] \)\@2<=✓/ contained
syntax match apxFailed /\%(^[->] \)\@2<=✗/ contained
syntax match apxDenied /\%(^[->] \)\@2<=⊘/ contained
syntax region apxCode matchgroup=apxMark start=/\z(`\+\)/ end=/\z1/ contained oneline concealends
syntax region apxLink matchgroup=apxMark start=/\[/ end=/\]([^)]*)/ contained oneline concealends contains=apxEscape,apxCode
syntax match apxEscape /\\./ contained transparent contains=apxBackslash
syntax match apxBackslash /\\\ze./ contained conceal

highlight default link apxTitle Title
highlight default link apxHeading Function
highlight default link apxYou Title
highlight default link apxSpeakerLine CursorLine
highlight default link apxYourTurn ColorColumn
highlight default link apxWarning DiagnosticWarn
highlight default link apxDetails Comment
highlight default link apxId Comment
highlight default link apxRemark Comment
highlight default link apxStrong Statement
highlight default link apxOk DiagnosticOk
highlight default link apxFailed DiagnosticError
highlight default link apxDenied DiagnosticWarn
highlight default link apxCode String
highlight default link apxLink Underlined

highlight default link @lsp.type.heading.apx @markup.strong
highlight default link @lsp.type.strong.apx @markup.strong
highlight default link @lsp.type.emphasis.apx @markup.italic
highlight default link @lsp.type.raw.apx String
highlight default link @lsp.type.bullet.apx @markup.list
highlight default link @lsp.type.quote.apx @markup.quote
highlight default link @lsp.type.link.apx @markup.link
highlight default link @lsp.type.markup.apx Comment
highlight default link @lsp.type.inserted.apx Added
highlight default link @lsp.type.deleted.apx Removed
highlight default link @lsp.type.match.apx Search
