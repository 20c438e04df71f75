# A 64 KB ROM for Bochs. It enters long mode with AVX-512 on, runs the jobs that
# the test put at JOBS, and stops in the debugger. A job is five words: code,
# frame, columns, tables and the result. A code address of 0 ends the list.
	.intel_syntax noprefix
	.set ROM, 0xf0000
	.set JOBS, 0x100000
	.set PAGES, 0x1000

	.code16
start:
	cli
	# One page of 1 GB maps memory to itself.
	mov dword ptr [PAGES], PAGES + 0x1000 + 3
	mov dword ptr [PAGES + 0x1000], 0x83
	mov eax, PAGES
	mov cr3, eax
	mov eax, 0x40620 # PAE, OSFXSR, OSXMMEXCPT, OSXSAVE
	mov cr4, eax
	mov ecx, 0xc0000080
	rdmsr
	or eax, 0x100 # long mode
	wrmsr
	.byte 0x2e, 0x0f, 0x01, 0x16 # lgdt cs:[descriptor]
	.word descriptor - start
	mov eax, 0x80000033 # paging, protection, floating point
	mov cr0, eax
	.byte 0x66, 0xea # far jump
	.long ROM + wide - start
	.word 8

	.code64
wide:
	mov esp, 0x9000
	xor ecx, ecx
	xor edx, edx
	mov eax, 0xe7 # SSE, AVX and AVX-512 state
	xsetbv
	mov ebp, JOBS
next:
	mov rax, [rbp]
	test rax, rax
	jz done
	mov rdi, [rbp + 8]
	mov r8, [rbp + 16]
	mov r9, [rbp + 24]
	call rax
	mov [rbp + 32], rax
	add rbp, 40
	jmp next
done:
	xchg bx, bx
	jmp done

	.balign 8
segments:
	.quad 0, 0x00209b0000000000
descriptor:
	.word 15
	.long ROM + segments - start

	.org 0xfff0
	.byte 0xea # the reset vector: a far jump to start
	.word 0, ROM >> 4
	.org 0x10000
