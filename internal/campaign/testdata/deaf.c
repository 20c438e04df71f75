// Never reads its input.
int main(void) { return 0; }
