---
heal_partial: true
