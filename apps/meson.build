subdir('common')
subdir('console')
subdir('heddle')
subdir('demandspike')
