from polyprobe.cli import main

raise SystemExit(main())
